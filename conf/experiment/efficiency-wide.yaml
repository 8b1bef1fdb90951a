# @package _global_
# The same study with a wide shelf: a reagent for each of 20 variables, up to 2 in a well, 25 cells a well.
defaults:
  - override /network: hubs
  - override /oracle: flow

name: efficiency
replicates: 50
shelf:
  reagent_share: 1.0
  abundance_share: 0.3
oracle:
  cells_per_well: 25
budget:
  max_reagents_per_well: 2

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      budget.wells: 8,16,32
      strategy: adaptive,random,separating,singles,itani
