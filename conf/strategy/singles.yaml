_target_: planner.design.fixed.Singles
