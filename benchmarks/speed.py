"""One `update`, beside scripts that keep all the views and cluster them again."""

from importlib.util import find_spec
from pathlib import Path

from benchmarks import data
from benchmarks.process import our_scores, peer, start, update
from benchmarks.tables import markdown

FAISS_AMG = "faiss_amg", "PCA to 50, FAISS inverted file, scikit-learn with AMG", 5
PEERS = {
    "digits, sixth view": [
        ("spectral", "scikit-learn `SpectralClustering`, 10 neighbours", 9),
        ("coregularised", "mvlearn co-regularised spectral", 3),
    ],
    "Fashion-MNIST by rows, seventh view": [FAISS_AMG, ("amg", "scikit-learn alone, with AMG", 1)],
    "Fashion-MNIST by columns, seventh view": [FAISS_AMG],
}


def tables(folder: Path) -> str:
    rows = []
    sets = data.load(folder, "digits"), data.fashion(), data.fashion(by_columns=True)
    for work, (views, truth) in zip(PEERS, sets, strict=True):
        files = data.save_views(views)
        start(files[:-1], 10)
        ours, quality = update(files[-1], runs=9), our_scores(truth)
        rows.append([work, "**mvstream**", ours, quality.acc, quality.nmi, ""])
        for name, title, runs in PEERS[work]:
            if name == "coregularised" and not find_spec("mvlearn"):
                rows.append(["", title, "not installed", "", "", ""])
                continue
            cost, quality = peer(name, 10, files, truth, runs)
            ratio = f"{cost.seconds / ours.seconds:.1f}×"
            rows.append(["", title, cost, quality.acc, quality.nmi, ratio])
    return markdown(("work", "method", "cost", "ACC", "NMI", "our speed-up"), rows)
