"""The nearest 10 of a million simulated embeddings: time, and recall against exact search.

Usage: python3 bench/scene_nearest.py [--data FOLDER] [--rows N]
"""

import argparse
import statistics
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from dataset import Dataset, add_data_option
from harness import sql_string
from measure import measure
from people import PROGRAM, pictures, query, true_sightings
from session import Session, opened

K = 10
VIEWS = 20  # of each simulated object
QUERIES = 50  # of each kind
EXACT_QUERIES = 2
BLOCK_ROWS = 20_000
FRAME_STEP = 5
MODEL = "0123456789abcdef"

Vectors = NDArray[np.float32]


@dataclass(frozen=True)
class Cloud:
    """Normal distributions with the spread of real embeddings. A spread is a square matrix."""

    mean: Vectors
    between: Vectors
    within: Vectors
    random: np.random.Generator

    def draw(self, count: int, spread: Vectors) -> Vectors:
        return self.random.standard_normal((count, len(spread)), np.float32) @ spread

    def objects(self, count: int) -> Vectors:
        return self.mean + self.draw(count, self.between)

    def views(self, objects: Vectors) -> Vectors:
        vectors = objects + self.draw(len(objects), self.within)
        return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


def spread_of(deviations: Vectors) -> Vectors:
    _, sizes, directions = np.linalg.svd(deviations / np.sqrt(len(deviations)), False)
    return np.asarray(sizes[:, None] * directions, np.float32)


def fit_cloud(data: Dataset, folder: Path) -> Cloud:
    sightings = [s for s in true_sightings(data) if s.frame % FRAME_STEP == 0]
    frames = pictures(data.pets_video, (s.frame for s in sightings))
    for number, sighting in enumerate(sightings):
        cv2.imwrite(str(folder / f"{number:05}.png"), sighting.cut_from(frames[sighting.frame]))
    photos = f"glob({sql_string(folder / '*.png')})"
    rows = query(data, f"SELECT embed(file, whole := true).vector v FROM {photos} ORDER BY file")
    real = np.array([row["v"] for row in rows], np.float32)
    who = np.array([s.who for s in sightings])
    own_means = np.stack([real[who == person].mean(0) for person in who])
    mean = real.mean(0)
    # Nineteen people span few directions, so objects vary in those of all crops, by as much.
    share = np.linalg.norm(own_means - mean) / np.linalg.norm(real - mean)
    between, within = spread_of((real - mean) * share), spread_of(real - own_means)
    return Cloud(mean, between, within, np.random.default_rng(1))


def write_archive(cloud: Cloud, rows: int, path: Path) -> tuple[Vectors, NDArray[np.intp]]:
    """Returns queries, of stored objects and then of strangers, and their exact answers."""
    objects = cloud.objects(rows // VIEWS)
    owners = cloud.random.permutation(np.arange(rows) % len(objects))
    queries = cloud.views(np.vstack([objects[:QUERIES], cloud.objects(QUERIES)]))
    similarities = np.empty((len(queries), rows), np.float32)
    schema = pa.schema([("id", pa.int64()), ("vector", pa.list_(pa.float32(), len(cloud.mean)))])
    with pq.ParquetWriter(path, schema, compression="none", use_dictionary=False) as file:
        for first in range(0, rows, BLOCK_ROWS):
            block = cloud.views(objects[owners[first : first + BLOCK_ROWS]])
            similarities[:, first : first + len(block)] = queries @ block.T
            lists = pa.FixedSizeListArray.from_arrays(block.ravel(), block.shape[1])
            file.write_table(pa.table([np.arange(first, first + len(block)), lists], schema=schema))
    return queries, np.stack([np.argpartition(-row, K)[:K] for row in similarities])


@dataclass(frozen=True)
class Searches:
    cpu_ms: float
    wall_ms: float
    recall: float


def search(session: Session, table: str, queries: Vectors, answers: NDArray[np.intp]) -> Searches:
    walls, right = [], 0
    cpu = session.cpu_seconds()
    for vector, answer in zip(queries, answers, strict=True):
        target = f"{{model: '{MODEL}', vector: '{vector.tolist()}'::FLOAT[]}}"
        start = time.perf_counter()
        rows = session.run(f"SELECT id, similarity FROM nearest({table}, {target}, {K})")
        walls.append(time.perf_counter() - start)
        right += len({row["id"] for row in rows} & set(answer.tolist()))
    cpu = (session.cpu_seconds() - cpu) / len(queries)
    return Searches(1000 * cpu, 1000 * statistics.median(walls), right / answers.size)


def report(name: str, searches: Searches) -> None:
    print(f"| {name} | {searches.cpu_ms:.0f} | {searches.wall_ms:.0f} | {searches.recall:.3f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser)
    parser.add_argument("--rows", type=int, default=1_000_000)
    arguments = parser.parse_args()
    # Beside the program, since the system's temporary folder may be in memory.
    with tempfile.TemporaryDirectory(dir=Path(PROGRAM).parent) as name:
        folder = Path(name)
        archive, database = folder / "archive.parquet", folder / "archive.db"
        cloud = fit_cloud(arguments.data.checked(), folder)
        queries, answers = write_archive(cloud, arguments.rows, archive)
        plain = f"(SELECT id, {{model: '{MODEL}', vector: vector}} AS embedding"
        plain += f" FROM {sql_string(archive)})"
        create = f"""CREATE TABLE packed (id BIGINT, embedding BLOB USING COMPRESSION uncompressed);
            INSERT INTO packed SELECT id, pack_embedding(embedding) FROM {plain}"""
        build = measure([PROGRAM, "--db", database, "-c", create])
        print(f"## Nearest {K} of {arguments.rows:,} simulated embeddings\n")
        print("| Search | CPU ms | Wall ms | Recall |\n|---|---|---|---|")
        with opened(PROGRAM, folder, "--db", str(database)) as session:
            first = search(session, "packed", queries[:1], answers[:1])
            for kind, part in (("stored", slice(QUERIES)), ("new", slice(QUERIES, None))):
                found = search(session, "packed", queries[part], answers[part])
                report(f"packed, for a {kind} object", found)
            peak_mb = session.peak_mb()
            report("packed, the first after opening", first)
            few = slice(EXACT_QUERIES)
            report("not packed, from Parquet", search(session, plain, queries[few], answers[few]))
        print(
            f"\nPacking and storing took {build.cpu_seconds:.0f} s of CPU. The file has "
            f"{database.stat().st_size / 1e6:,.0f} MB, and searching held {peak_mb:,.0f} MB."
        )


if __name__ == "__main__":
    main()
