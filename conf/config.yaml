defaults:
  - _self_
  - network: figure4
  - oracle: discrete
  - strategy: adaptive
  - learner: own
  - budget: own
  - experiment: null
  - override hydra/hydra_logging: none
  - override hydra/job_logging: none

name: study
out: outputs/${name}

seed: 0          # the first replicate's; each has its own network, mechanisms and wells
replicates: 10
workers: -1      # joblib processes; -1 is one for each core
scheduler: null  # the address of a Dask scheduler, to run on its workers instead

hidden: 0        # common causes that the panel does not name
unmeasured: 0    # nodes of the network without a reading: how many, or their names
times: null      # when wells may be read after the stimulus, such as [0, 5, 20]; else the panel's, or steady state
shelf:
  targets: null  # by default the network's own, or drawn at random
  reagent_share: 0.5
  abundance_share: 0.0
  break_every_loop: true
  doses: null    # such as [1, 10]
  ligands: 0
panel: {}        # your own panel file; or sections for the simulated one, such as +panel.min_effect=0.1

hydra:
  run:
    dir: ${out}/hydra/${now:%Y-%m-%d_%H-%M-%S}
  sweep:
    dir: ${out}/hydra/${now:%Y-%m-%d_%H-%M-%S}
