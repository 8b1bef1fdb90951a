# That of panel=FILE, or else one plate; for a screen, 2 wells a guide in 3 batches.
wells: ${panel_or:wells,96}
batches: ${panel_or:batches,4}
max_reagents_per_well: ${panel_or:max_reagents_per_well,4}
