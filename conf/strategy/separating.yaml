_target_: planner.design.fixed.Separating
