//! A small registry and web server on loopback, which a test can put rules in front of.

use sha2::{Digest, Sha256};
use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};

pub struct Server {
    /// `127.0.0.1:PORT`
    pub address: String,
    state: Arc<Mutex<State>>,
}

/// Answers a request, or leaves it to the registry.
type Rule = Box<dyn Fn(&Request) -> Option<Reply> + Send>;

#[derive(Default)]
pub struct State {
    /// By path.
    pub files: HashMap<String, Vec<u8>>,
    pub seen: Vec<Request>,
    rule: Option<Rule>,
}

pub struct Request {
    pub method: String,
    /// With its query.
    pub path: String,
    /// Empty if there is none.
    pub authorization: String,
    pub body: Vec<u8>,
}

/// A status, header lines that each end in CRLF, and a body that ends when the connection does.
pub struct Reply(pub u16, pub String, pub Vec<u8>);

impl Reply {
    pub fn challenge(challenge: &str) -> Self {
        Self(401, format!("WWW-Authenticate: {challenge}\r\n"), Vec::new())
    }

    pub fn pointing(status: u16, location: &str) -> Self {
        Self(status, format!("Location: {location}\r\n"), Vec::new())
    }

    pub fn plain(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self(status, String::new(), body.into())
    }
}

impl Server {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { address: listener.local_addr().unwrap().to_string(), state: Arc::default() };
        let state = server.state.clone();
        std::thread::spawn(move || listener.incoming().flatten().for_each(|stream| _ = serve(stream, &state)));
        server
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn rule(&self, rule: impl Fn(&Request) -> Option<Reply> + Send + 'static) {
        self.state().rule = Some(Box::new(rule));
    }

    /// The same server under a name that makes it another host.
    pub fn alias(&self) -> String {
        self.address.replace("127.0.0.1", "localhost")
    }
}

pub fn compute_digest(bytes: &[u8]) -> String {
    format!("sha256:{}", hex::encode(Sha256::digest(bytes)))
}

fn serve(mut stream: TcpStream, state: &Mutex<State>) -> Option<()> {
    let mut reader = BufReader::new(&stream);
    let head: Vec<_> = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let header = |name: &str| head.iter().find_map(|line| line.strip_prefix(name)).unwrap_or_default();
    let mut body = vec![0; header("content-length: ").parse().unwrap_or(0)];
    reader.read_exact(&mut body).ok()?;
    let mut words = head.first()?.split(' ').map(String::from);
    let authorization = header("authorization: ").into();
    let request = Request { method: words.next()?, path: words.next()?, authorization, body };

    let mut state = state.lock().unwrap();
    let ruled = state.rule.as_ref().and_then(|rule| rule(&request));
    let Reply(status, headers, mut body) = ruled.unwrap_or_else(|| state.answer(&request));
    if request.method == "HEAD" {
        body.clear();
    }
    state.seen.push(request);
    write!(stream, "HTTP/1.1 {status} X\r\nConnection: close\r\n{headers}\r\n").ok()?;
    stream.write_all(&body).ok()
}

impl State {
    fn answer(&mut self, Request { method, path, body, .. }: &Request) -> Reply {
        match method.as_str() {
            "POST" => Reply::pointing(202, "1?state=x"),
            "PUT" => {
                let mut paths = vec![path.replace("uploads/1?state=x&digest=sha256%3A", "sha256:")];
                if let Some((repository, _)) = path.split_once("/manifests/") {
                    paths.push(format!("{repository}/manifests/{}", compute_digest(body)));
                }
                self.files.extend(paths.into_iter().map(|path| (path, body.clone())));
                Reply::plain(201, "")
            }
            _ => self.files.get(path).map_or(Reply::plain(404, ""), |file| Reply::plain(200, file.clone())),
        }
    }
}
