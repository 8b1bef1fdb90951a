_target_: planner.design.adaptive.Adaptive
