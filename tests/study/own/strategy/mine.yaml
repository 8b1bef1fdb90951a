_target_: own_parts.OwnSingles
