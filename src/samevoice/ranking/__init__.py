"""Vectors to neighbours and clusters, without labels: arrays in, arrays out."""

from samevoice.ranking.clustering import cluster_vectors
from samevoice.ranking.graph import Graph
from samevoice.ranking.recipes import AUTO, CLASSIC, COSINE, RECIPES, RankingRecipe, rank

__all__ = ["AUTO", "CLASSIC", "COSINE", "RECIPES", "Graph", "RankingRecipe", "cluster_vectors", "rank"]
