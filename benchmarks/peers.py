"""peers.py NAME CLUSTERS VIEW.npy...: cluster all the views with a peer, into peer.npy.

Each peer imports only what it needs, and gets standardised views of equal energy.
"""

import sys
from typing import Any

import numpy as np


def standardised(file: str) -> Any:
    x = np.load(file).astype(np.float32)
    x -= x.mean(axis=0)
    x /= np.maximum(x.std(axis=0), 1e-6) * np.float32(x.shape[1] ** 0.5)
    return x


def spectral(views: list[Any], clusters: int, solver: str | None = None) -> Any:
    from sklearn.cluster import SpectralClustering

    model = SpectralClustering(
        clusters, affinity="nearest_neighbors", n_neighbors=10, eigen_solver=solver, random_state=0
    )
    return model.fit_predict(np.hstack(views))


def amg(views: list[Any], clusters: int) -> Any:
    return spectral(views, clusters, "amg")


def coregularised(views: list[Any], clusters: int) -> Any:
    from mvlearn.cluster import MultiviewCoRegSpectralClustering

    return MultiviewCoRegSpectralClustering(clusters, random_state=0).fit_predict(views)


def reduced(views: list[Any]) -> Any:
    from sklearn.decomposition import PCA

    x = np.hstack(views)
    return np.ascontiguousarray(PCA(min(50, x.shape[1]), random_state=0).fit_transform(x))


def faiss_graph(views: list[Any]) -> Any:
    import faiss
    from scipy import sparse

    x = reduced(views)
    index = faiss.index_factory(x.shape[1], f"IVF{int(len(x) ** 0.5)},Flat")
    index.train(x)
    index.add(x)
    index.nprobe = 8
    near = index.search(x, 11)[1].astype(np.int32).ravel()
    graph = sparse.csr_matrix((np.ones(near.size), near, np.arange(0, near.size + 1, 11)))
    return (graph + graph.T) / 2


def faiss_amg(views: list[Any], clusters: int) -> Any:
    from sklearn.cluster import spectral_clustering

    graph = faiss_graph(views)
    return spectral_clustering(graph, n_clusters=clusters, eigen_solver="amg", random_state=0)


def faiss_kmeans(views: list[Any], clusters: int) -> Any:
    import faiss

    x = np.hstack(views)
    model = faiss.Kmeans(x.shape[1], clusters, niter=20, nredo=5, seed=0)
    model.train(x)
    return model.assign(x)[1]


def hdbscan(views: list[Any], _clusters: int) -> Any:
    from sklearn.cluster import HDBSCAN

    return HDBSCAN(min_cluster_size=15, copy=False).fit_predict(reduced(views))


def leiden(views: list[Any], _clusters: int) -> Any:
    import igraph
    from scipy import sparse

    upper = sparse.triu(faiss_graph(views), 1)
    graph = igraph.Graph(upper.shape[0], np.column_stack([upper.row, upper.col]))
    return graph.community_leiden("modularity").membership


if __name__ == "__main__":
    name, count, *files = sys.argv[1:]
    labels = globals()[name]([standardised(file) for file in files], int(count))
    np.save("peer.npy", labels)
