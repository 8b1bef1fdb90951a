_target_: planner.design.fixed.Random
