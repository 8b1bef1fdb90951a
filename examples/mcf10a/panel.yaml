# Signalling in the breast cell line MCF10A, read by Luminex: the table wt-luminex.tsv of Bosdriesz and others,
# github.com/evertbosdriesz/cnr-selective-combos. Doses are in micromolar.
variables: [BioAkt, CREB1, EGFR, ERK1, GSK3, MEK1, P70S6K, PRAS40, RS6]
unmeasured: [FGFR, IGF1R, PI3K, RAF, mTOR]
reagents:
  EGFRi: {target: EGFR, effect: activity, dose: [0.3, 1]}
  FGFRi: {target: FGFR, effect: activity, dose: [0.1]}
  IGF1Ri: {target: IGF1R, effect: activity, dose: [3, 10]}
  RAFi: {target: RAF, effect: activity, dose: [1]}
  MEKi: {target: MEK1, effect: activity, dose: [0.002, 0.02]}
  ERKi: {target: ERK1, effect: activity, dose: [0.02, 0.4]}
  PI3Ki: {target: PI3K, effect: activity, dose: [1, 2]}
  AKTi: {target: BioAkt, effect: activity, dose: [1, 5]}
  mTORi: {target: mTOR, effect: activity, dose: [0.01, 0.3]}
  GSK3i: {target: GSK3, effect: activity, dose: [2, 5]}
assay: {cells_per_well: 1, max_reagents_per_well: 2}
budget: {wells: 48, batches: 2}
