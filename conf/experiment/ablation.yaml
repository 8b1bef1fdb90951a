# @package _global_
# What the breakers and their leave-one-outs add to the adaptive strategy.
defaults:
  - override /network: cascade
  - override /oracle: flow

name: ablation
replicates: 50
shelf:
  abundance_share: 0.3

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      budget.wells: 24,48
      strategy: adaptive,no-breakers
