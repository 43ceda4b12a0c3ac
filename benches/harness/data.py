"""Seeded inputs: `python -m harness.data NAME FOLDER SCALE SEED`. At scale 1 most are about 1 GB."""

import gzip
import string
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray


class Maker:
    """The pieces that inputs are made of."""

    def __init__(self, directory: Path, scale: float, seed: int) -> None:
        self.directory, self.scale, self.random = directory, scale, np.random.default_rng(seed)

    def scaled(self, count: int) -> int:
        return max(1, int(count * self.scale))

    def skewed(self, choices: int, count: int) -> NDArray[np.intp]:
        """Choice n comes up in proportion to 1 / (n + 1), as words and users do."""
        edges = np.add.accumulate(1 / (np.arange(choices) + 1))
        return edges.searchsorted(self.random.uniform(0, edges[-1], count))

    def letters(self, alphabet: str, rows: int, width: int) -> NDArray[np.uint8]:
        codes = np.array(list(alphabet.encode()), np.uint8)
        return codes[self.random.integers(len(codes), size=(rows, width), dtype=np.uint8)]

    def words(self, count: int) -> pl.Series:
        """Rarer words are longer, and every hundredth has a letter past ASCII."""
        longest = pl.Series(self.letters(string.ascii_lowercase, count, 20).view("S20").ravel()).cast(pl.String)
        lengths = 1 + 0.45 * np.log2(np.arange(2, count + 2)) + 1.5 * self.random.standard_normal(count)
        accent = pl.Series(np.where(np.arange(1, count + 1) % 100, "", "é"))
        return pl.select(pl.lit(longest).str.head(pl.Series(lengths.clip(1, 20).astype(int)))).to_series() + accent

    def sentences(self, words: pl.Series, count: int) -> pl.Series:
        def clause() -> list[pl.Series]:
            return [words.gather(self.skewed(len(words), count)) for _ in range(6)]

        (first, *rest), second = clause(), clause()
        halves = [pl.concat_str(half, separator=" ") for half in ([first.str.to_titlecase(), *rest], second)]
        return pl.select(pl.format("{}, {}.", *halves)).to_series()

    def urls(self, count: int) -> pl.Series:
        words = self.words(50_000)
        sites, pages = words.gather(self.skewed(len(words), count)), words.sample(count, with_replacement=True, seed=1)
        return pl.select(pl.format("https://www.{}.example/{}/{}", sites, pages, pl.int_range(count))).to_series()

    def pairs(self, count: int, prefix: str = "") -> NDArray[np.uint8]:
        """Lines of 100 bytes: a key that is the prefix and ten random characters, a tab and a value."""
        lines = self.letters(string.ascii_letters + string.digits, count, 100)
        lines[:, : len(prefix)] = list(prefix.encode())
        lines[:, [len(prefix) + 10, 99]] = list(b"\t\n")
        return lines

    def save(self, name: str, *columns: pl.Series | NDArray[np.int64]) -> None:
        """As tab-separated lines, with gzip if the name says so."""
        table = pl.DataFrame({str(at): column for at, column in enumerate(columns)})
        text = table.write_csv(separator="\t", include_header=False, quote_style="never").encode()
        (self.directory / name).write_bytes(gzip.compress(text, 4) if name.endswith(".gz") else text)

    def orders(self) -> pl.DataFrame:
        count, words = self.scaled(5_000_000), self.words(20_000)

        def word(choices: int) -> pl.Series:
            return words.gather(self.skewed(choices, count) + 100)

        return pl.DataFrame(
            {
                "id": np.arange(count),
                "day": pl.Series(self.random.integers(19_000, 19_365, count), dtype=pl.Int32).cast(pl.Date),
                "customer": self.random.integers(1_000_000, size=count),
                "country": word(200),
                "product": word(10_000),
                "quantity": self.random.integers(1, 20, count),
                "price": self.random.integers(1, 100_000, count) / 100,
                "status": word(5),
                "url": self.urls(100_000).gather(self.skewed(100_000, count)),
                "note": word(19_000) + ", " + word(19_000),
            }
        )


def text(make: Maker) -> None:
    words = make.words(max(100, int(1e6 * make.scale**0.5)))
    for file in range(8):
        make.save(f"{file}.txt", make.sentences(words, make.scaled(1_630_000)))


def pairs(make: Maker, prefix: str = "") -> None:
    for file in range(4):
        make.pairs(make.scaled(2_500_000), prefix).tofile(make.directory / f"{file}.txt")


def crawl(make: Maker) -> None:
    urls = make.urls(make.scaled(7_500_000))
    count, number = len(urls) * 85 // 100, make.random.integers
    classes = pl.Series(["blog", "news", "shop", "spam"]).gather(number(4, size=count))
    ranks, metas = pl.Series(number(10**6, size=count)), pl.Series(number(10**12, 2 * 10**12, count))
    for name, values in {"rank": ranks, "class": classes, "meta": metas}.items():
        make.save(f"{name}.txt", urls.gather(make.random.choice(len(urls), count, replace=False)), values)


def clicks(make: Maker) -> None:
    urls, count, week = make.urls(100_000), make.scaled(2_000_000), 7 * 24 * 3600
    for file in range(8):
        users = "u" + pl.Series(make.skewed(max(10, count // 2), count)).cast(pl.String)
        times = 1_700_000_000 + np.sort(make.random.integers(week, size=count))
        make.save(f"{file}.txt.gz", users, times, urls.gather(make.skewed(len(urls), count)))


def directories(make: Maker) -> None:
    lines = (make.sentences(make.words(50_000), 100_000) + "\r\n").to_list()
    for topic in range(make.scaled(5000)):
        directory = make.directory / f"topic-{topic}"
        directory.mkdir()
        for file in range(20):
            first = make.random.integers(len(lines) - 50)
            (directory / f"{file}.txt").write_bytes("".join(lines[first : first + 50]).encode())


def distinct(make: Maker) -> None:
    words = make.letters(string.ascii_lowercase, make.scaled(10_000_000), 13)
    words[:, 12] = ord("\n")
    words.tofile(make.directory / "0.txt")


def ordered(make: Maker) -> None:
    np.sort(make.pairs(make.scaled(10_000_000)).view("S100").ravel()).tofile(make.directory / "0.txt")


def numbered(make: Maker) -> None:
    count = make.scaled(10_000_000)
    ids = make.random.permutation(count) * 1009 - count
    make.save("0.txt", ids, make.words(1000).gather(make.skewed(1000, count)), make.urls(count))


def huge(make: Maker) -> None:
    lines = make.letters(string.ascii_lowercase, make.scaled(10), 100_000_000)
    lines[:, [10, -1]] = list(b"\t\n")
    lines.tofile(make.directory / "0.txt")


def named(make: Maker) -> None:
    count = make.scaled(10_000_000)
    make.save("0.txt", make.random.integers(10_000, size=count), make.urls(count))


def repeated(line: bytes, count: int) -> Callable[[Maker], object]:
    return lambda make: (make.directory / "0.txt").write_bytes(line * make.scaled(count))


def sentences(name: str, files: int, vocabulary: int) -> Callable[[Maker], None]:
    def write(make: Maker) -> None:
        words = make.words(vocabulary)
        for file in range(files):
            make.save(name.format(file), make.sentences(words, make.scaled(13_000_000 // max(files, 2))))

    return write


INPUTS: dict[str, Callable[[Maker], object]] = {
    "text": text,
    "pairs": pairs,
    "crawl": crawl,
    "clicks": clicks,
    "directories": directories,
    "distinct": distinct,
    "equal": repeated(b"k" * 10 + b"\t" + b"v" * 88 + b"\n", 10_000_000),
    "ordered": ordered,
    "prefixed": lambda make: pairs(make, "https://www.example.com/" + "shared/" * 8),
    "numbered": numbered,
    "one-key": repeated(b"k\t1\n", 100_000_000),
    "huge": huge,
    "named": named,
    "one-gz": sentences("0.txt.gz", 1, 1_000_000),
    "hundred": sentences("{:03}.txt", 100, 1_000_000),
    "hundred-small-vocabulary": sentences("{:03}.txt", 100, 50_000),
    "csv": lambda make: make.orders().write_csv(make.directory / "0.csv"),
    "jsonl": lambda make: make.orders().write_ndjson(make.directory / "0.jsonl"),
    "parquet": lambda make: pl.concat([make.orders()] * 8).write_parquet(make.directory / "0.parquet"),
    "tiny": lambda make: make.save("0.txt", make.sentences(make.words(100), 20)),
}

if __name__ == "__main__":
    INPUTS[sys.argv[1]](Maker(Path(sys.argv[2]), float(sys.argv[3]), int(sys.argv[4])))
