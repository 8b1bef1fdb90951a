# @package _global_
# Errors against wells for every strategy, on 20 variables with at least 10 reagents.
# The paper's algorithm needs far more wells to compare; add them to the same study with
#   planner study experiment=efficiency strategy=itani budget.wells=384,960
defaults:
  - override /network: cascade
  - override /oracle: linear

name: efficiency
replicates: 50
shelf:
  abundance_share: 0.3

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      network: cascade,hubs
      budget.wells: 12,24,48,96
      strategy: adaptive,random,separating,singles,itani
