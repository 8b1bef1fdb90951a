# @package _global_
# Errors against wells with a wide shelf: 20 variables read in bulk, a reagent for each, up to 2 in a well.
# The fixed designs need more wells to compare; add them to the same study with
#   planner study experiment=efficiency-wide strategy=random,separating,singles budget.wells=192
defaults:
  - override /network: cascade
  - override /oracle: bulk

name: efficiency
replicates: 16
network:
  size: 20
shelf:
  reagent_share: 1.0
  abundance_share: 0.2
budget:
  max_reagents_per_well: 2

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      budget.wells: 48,96
      strategy: adaptive,ceiling,random,separating,singles
