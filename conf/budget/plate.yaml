wells: 96
batches: 4
max_reagents_per_well: 4
