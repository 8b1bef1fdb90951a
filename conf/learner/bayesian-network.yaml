_target_: planner.learners.bayesian_network.learn_bayesian_network
_partial_: true
