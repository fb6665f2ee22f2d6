# The International Stroke Trial, at randomisation. It is not about autism, but it has real sites.
instrument: ist
site: [COUNTRY]
label:
  headers: [OCCODE]
  meaning: death or dependency six months after a stroke
  positive: [1, 2]
  negative: [3, 4]
  missing: [0, 9]
covariates:
  age: {unit: years, range: [10, 110]}
  sex: {categories: {female: [F], male: [M]}}
  hours_since_onset: {headers: [RDELAY], range: [0, 48]}
  systolic_pressure: {headers: [RSBP], range: [50, 300]}
  consciousness: {headers: [RCONSC], categories: {alert: [F], drowsy: [D], unconscious: [U]}}
  noticed_on_waking: {headers: [RSLEEP], categories: {no: [], yes: []}}
  atrial_fibrillation: {headers: [RATRIAL], categories: {no: [], yes: []}}
  visible_infarct: {headers: [RVISINF], categories: {no: [], yes: []}}
  face_deficit: {headers: [RDEF1], categories: &deficit {no: [], yes: [], cannot_assess: [C]}}
  arm_deficit: {headers: [RDEF2], categories: *deficit}
  leg_deficit: {headers: [RDEF3], categories: *deficit}
  dysphasia: {headers: [RDEF4], categories: *deficit}
  hemianopia: {headers: [RDEF5], categories: *deficit}
  visuospatial_disorder: {headers: [RDEF6], categories: *deficit}
  brainstem_signs: {headers: [RDEF7], categories: *deficit}
  other_deficit: {headers: [RDEF8], categories: *deficit}
  stroke_type: {headers: [STYPE], categories: {TACS: [], PACS: [], POCS: [], LACS: [], other: [OTH]}}
