_target_: planner.design.itani.Itani
