"""Time indexing and searching generated passages, beside FTS5 used directly.

Usage: python tests/benchmarks/bench_search.py [PASSAGES ...]

The embedder gives random vectors of MiniLM's size, so the figures leave the model's own time out.
"""

import itertools
import random
import sqlite3
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from sys import argv

import numpy as np
import psutil

from annotated_agents.retrieval import Document
from annotated_agents.roles import Agent, Knowledge, Providers, Search, Strategy

WORDS = [f"word{n}" for n in range(30_000)]
ZIPF = list(itertools.accumulate(1 / rank for rank in range(10, 10 + len(WORDS))))


def texts(count, length, seed):
    chance = random.Random(seed)
    return (" ".join(chance.choices(WORDS, cum_weights=ZIPF, k=length)) for _ in range(count))


def raw(passages):
    db = sqlite3.connect(":memory:")
    db.execute("CREATE VIRTUAL TABLE texts USING fts5(body, tokenize='porter unicode61')")
    with db:
        db.executemany("INSERT INTO texts VALUES (?)", zip(passages))
    select = "SELECT body FROM texts WHERE texts MATCH ? ORDER BY rank LIMIT 4"
    return lambda query: db.execute(select, [" OR ".join(dict.fromkeys(query.split()))]).fetchall()


def ours(passages, strategy):
    vectors = np.random.default_rng(0)
    providers = Providers(
        loaders={"file": lambda _: (Document(str(n), text) for n, text in enumerate(passages))},
        embedder=lambda batch: vectors.standard_normal((len(batch), 384), np.float32),
    )
    search = Search(
        strategy=strategy, **({} if strategy == Strategy.KEYWORD else {"min_similarity": 0.1})
    )
    knowledge = Agent(
        knowledge=[Knowledge(location="-", search=search)], providers=providers
    ).knowledge
    return lambda query: knowledge.search("knowledge", query)


def measure(count, strategy):
    passages = list(texts(count, 60, seed=1))
    before, began = psutil.Process().memory_info().rss, time.perf_counter()
    search = ours(passages, strategy) if strategy else raw(passages)
    seconds, megabytes = (
        time.perf_counter() - began,
        (psutil.Process().memory_info().rss - before) / 1e6,
    )
    times = []
    for query in texts(300, 4, seed=2):
        began = time.perf_counter()
        if len(search(query)) != 4:
            raise SystemExit("a query found too little")
        times.append(time.perf_counter() - began)
    return seconds, statistics.median(times) * 1000, megabytes


def main(sizes):
    print("| Passages | Search | Indexing, s | Query, ms | Memory, MB |")
    for count, strategy in itertools.product(
        sizes, [None, Strategy.KEYWORD, Strategy.SEMANTIC, Strategy.HYBRID]
    ):
        with ProcessPoolExecutor(1) as fresh:
            seconds, query, megabytes = fresh.submit(measure, count, strategy).result()
        print(
            f"| {count:,} | {strategy or 'FTS5 alone'} | {seconds:.1f} | {query:.2f} | {megabytes:.0f} |"
        )


if __name__ == "__main__":
    main([int(each) for each in argv[1:]] or [10_000, 100_000])
