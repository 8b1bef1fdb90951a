_target_: planner.learners.methods.learner_named
method: joint
