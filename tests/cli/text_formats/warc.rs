use super::*;
use millrace_tests::{plugin, root};

const WARC: &str = "plugin = 'warc'";

fn record(ty: &str, content_type: &str, block: &str) -> String {
    format!(
        "WARC/1.0\r\nWARC-Type: {ty}\r\nWARC-Date: 2024-01-31T09:30:00Z\r\nWARC-Target-URI: <http://a.example/>\r\n\
        Content-Type: {content_type}\r\nContent-Length: {}\r\n\r\n{block}\r\n\r\n",
        block.len()
    )
}

/// These fields of each record.
fn fields(records: &str, names: &[&str]) -> Vec<String> {
    let records = records.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    records.map(|record| names.iter().map(|name| record[name].to_string()).collect::<Vec<_>>().join(" ")).collect()
}

#[test]
fn http_messages_are_taken_apart() {
    let chunked = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n1;x\r\nb\r\n0\r\n\r\n";
    let brotli = "HTTP/1.1 404\nContent-Encoding: br\n\nc";
    let file = record("response", "application/http", chunked) + &record("response", "application/http", brotli);
    assert_eq!(
        fields(&read(WARC, file), &["url", "status", "http_headers", "content_encoding", "body"]),
        [
            r#""http://a.example/" 200 {"transfer-encoding":"chunked"} "" "61 62""#,
            r#""http://a.example/" 404 {"content-encoding":"br"} "br" "63""#
        ]
    );
}

#[test]
fn an_archive_inside_a_record_is_not_records() {
    let file =
        record("resource", "application/warc", &record("response", "x", "").repeat(9)) + &record("revisit", "x", "");
    assert_eq!(fields(&read(WARC, &file), &["type"]), ["\"resource\"", "\"revisit\""]);
    assert_eq!(fields(&read("plugin = 'warc', types = ['revisit']", &file), &["type"]), ["\"revisit\""]);
}

#[test]
fn a_bad_record_can_be_skipped_and_a_cut_short_file_cannot() {
    let good = record("resource", "text/plain", "0123456789");
    let (records, bad) = read_skipping(WARC, good.replace("2024-01", "2024-13") + &good, 1);
    assert_eq!((records.lines().count(), bad), (1, vec![0]));
    let second = format!("byte {}", good.len());
    for cut in [2, 20, good.len() - 5] {
        refuses(WARC, good.clone() + &good[..cut], &["cut short", &second]);
        refuses("plugin = 'warc', types = ['response']", good.clone() + &good[..cut], &["cut short", &second]);
    }
}

#[test]
fn the_inverted_index_example_lists_each_words_pages() {
    plugin("examples/inverted-index/plugin");
    let (directory, job) = (TestDirectory::empty(), root().join("examples/inverted-index/job.toml"));
    directory
        .host(&["run", job.to_str().unwrap(), "-D", &format!("out={}", directory.path("out").display())])
        .succeeded();
    let index = directory.read("out/part-r-00000");
    assert_eq!(
        fields(&index, &["word", "pages"]).join("\n").replace("https://example.com/", "").replace('"', ""),
        "mill [mill]\nrace [race]\nstone [race]\nthe [mill,race]\nturns [mill]\nwater [mill,race]\nwheel [mill]"
    );
}

#[test]
fn interim_responses_are_skipped() {
    let block =
        "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early Hints\r\nLink: x\r\n\r\nHTTP/1.1 201 Created\r\nA: b\r\n\r\nc";
    let records = read(WARC, record("response", "application/http", block));
    assert_eq!(fields(&records, &["status", "http_headers", "body"]), [r#"201 {"a":"b"} "63""#]);
}

#[test]
fn a_misspelled_record_type_is_refused() {
    let job = job("plugin = 'warc', types = 'respons'", "", "'jsonl'");
    TestDirectory::with([("in", "")]).run(&job, &[]).failed(2, &["did you mean `response`?"]);
}
