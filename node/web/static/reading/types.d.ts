// Generated from node/reading/messages.py by `python -m tests.browser.page_types`. The models say what each key means.

/** Millimetres from the top left corner of the image. */
export type Point = [x: number, y: number];

export type Adder = {
  title: string;
  key: string;
  labels: string[];
  radius_mm: number;
  hint: string;
};

export type Amendment = {
  amends: number;
  signed_by: string;
  conclusion: string;
  news: string[];
  dismissed: boolean;
};

export type Annotation = {
  part: string;
  digest: string;
  phase: number;
  slice?: number;
  label: string;
  paths?: [number, number][][] | null;
  mask?: Mask | null;
};

export type Answer = {
  annotations: Annotation[];
  words: string;
};

export type Box = {
  x: [number, number];
  y: [number, number];
};

export type Brief = {
  phase: number;
  slice: number;
  text: string;
  title: string;
};

export type Bullseye = {
  key: string;
  section: string;
  title: string;
  choice: string;
  standing: Record<string, string>;
  beside: string;
  sides: [string, string, string, string];
  states: BullseyeState[];
  segments: BullseyeSegment[];
  note: string;
};

export type BullseyeSegment = {
  key: string;
  name: string;
  ring: number;
  from_degrees: number;
  to_degrees: number;
  value: string | null;
  proposed: string | null;
  chosen: boolean;
  detail: string;
  text: string;
  colour: string;
};

export type BullseyeState = {
  value: string;
  name: string;
  colour: string;
  mark: string;
};

export type Caliper = {
  part: string;
  digests: string[];
  standing: Annotation[];
};

export type Canvas = {
  part: string;
  digest: string;
  source: string;
  title: string;
  name: string;
  heading: string;
  phases: number;
  slices: number;
  rows: number;
  columns: number;
  pixel_mm: [number, number];
  frame_interval_ms: number | null;
  windows: [number, number][];
  extent: [number, number];
  scale: ColourScale | null;
  companions: Companion[];
  only_beside: boolean;
  focus: Box;
  axis: [[number, number], [number, number]] | null;
  crossings: Crossings | null;
  key_phases: KeyPhase[];
  only_key_phases: boolean;
  first_phase: number;
  first_slice: number;
  copies_from: -1 | 1;
  legend: string;
  read_only: boolean;
  has_clip: boolean;
  marks: Mark[];
  tracked_for: string;
  labels: Label[];
  groups: Group[];
  adders: Adder[];
  automatic: Annotation[];
  mended: Annotation[];
  guesses: Annotation[];
  proposed: Annotation[];
};

export type Changes = {
  annotations?: Annotation[];
  left_out?: string[];
  comments?: Record<string, string>;
};

export type Click = {
  at: [number, number];
  inside?: boolean;
  label?: string;
};

export type ColourScale = {
  stops: string[];
  low: number;
  high: number;
  unit: string;
  decimals: number;
  blank: number | null;
};

export type Companion = {
  part: string;
  digest: string;
  title: string;
  levels: (Level | null)[];
  phase: number | null;
  outlines: "same" | "own" | "none";
  dimmed: boolean;
};

export type Crossings = {
  part: string;
  digest: string;
  lines: [number, number][][];
  label: string;
};

export type Curve = {
  colour: string;
  values: number[];
};

export type Distance = {
  key: string;
  label: string;
  length_mm: number;
  place: string;
};

export type EarlierDraft = {
  version: number;
  content: Record<string, unknown> | null;
  same_images: boolean;
};

export type EarlierStudy = {
  job: number;
  study_date: string | null;
  signature: Signature | null;
  needs_review: boolean;
  numbers: Quoted[];
  canvas: Canvas | null;
  note: string;
};

export type Ends = {
  part: string;
  digest: string;
  title: string;
  legend: string;
  switches: Switch[];
};

export type Field = {
  key: string;
  kind: "choice" | "number" | "switch" | "reset";
  title: string;
  options: Option[];
  automatic: string | boolean | number | null;
  blank: string;
  row: string;
  redraws: string | null;
  clears: string[];
  locked: string;
  part: string;
  standing: string | boolean | number | null;
  on: string | boolean;
  label: string;
  help: string;
};

export type Finding = {
  key: string;
  text: string;
};

export type Gesture = {
  part: string;
  digest?: string;
  phase: number;
  slice?: number;
  group: string;
  clicks?: Click[];
};

export type Graph = {
  title: string;
  traces: Trace[];
  across: string;
  up: string;
  phases_at: number[];
  label: string;
};

export type Group = {
  title: string;
  labels: string[];
  key: string;
  mend_key: string;
};

export type Hints = {
  drag: string;
  draw: string;
  slip: string;
  click: string;
  second_click: string;
  suggest: string;
  suggested: string;
  off_key_phase: string;
  fault: string;
};

export type KeyPhase = {
  phase: number;
  name: string;
  field: string | null;
  key: string;
};

export type Label = {
  name: string;
  shape: Shape;
  title: string;
  words: string;
  colour: string;
  key: string;
  help: string;
  hints: Hints;
  readers_own: boolean;
  required: boolean;
  keepable: boolean;
  once: boolean;
  phase: number | null;
  spare: boolean;
  moves_whole: boolean;
  filled: boolean;
  brushed: boolean;
  seed: string | null;
  encloses: string | null;
  yields_to: string[];
  has_chord: boolean;
  suggested: boolean;
  ends_from: string | null;
  then: string | null;
};

export type LastSigned = {
  version: number;
  reader: string;
  at: string;
  conclusion: string;
  comments: Record<string, string>;
  withdrawn: string | null;
};

export type Level = {
  slice: number;
  transform: [number, number, number, number, number, number];
};

export type LiveNumber = {
  key: string;
  name: string;
  value?: number;
  text?: string;
  moved?: boolean;
  automatic?: string;
  margin?: string;
  indexed?: string;
  verdict?: "low" | "normal" | "high";
  earlier?: string;
  changed?: boolean;
  is_chief?: boolean;
  starts_group?: boolean;
  drawn_as?: [string, string];
};

export type Mark = {
  outline: [number, number][];
  text: string;
  at: [number, number];
  colour: string;
  finding: string;
  section: string;
  sentence: string;
};

export type Mask = {
  rows: number;
  columns: number;
  bits: string;
};

export type Mend = {
  words: string;
  steps: Step[];
  sets: Record<string, unknown>;
};

export type OfferedFinding = {
  key: string;
  text: string;
  left_out: boolean;
};

export type OfferedSection = {
  key: string;
  part: string;
  title: string;
  numbers: Quoted[];
  findings: OfferedFinding[];
  comment: string;
  left_out: boolean;
};

export type Opening = {
  version: number;
  signature: Signature | null;
  amendment: Amendment | null;
  signed: LastSigned | null;
  standing: Record<string, unknown>;
  state: State;
  draft: SavedDraft | null;
  earlier_draft: EarlierDraft | null;
};

export type Option = {
  value: string | number;
  text: string;
};

export type Overlay = {
  part: string;
  digest: string;
  sizes: Size[];
  briefs: Brief[];
  curves: Curve[];
  fault: string | null;
  derived: Annotation[] | null;
  tags: Tag[];
  fields: Field[];
  graphs: Graph[];
  tables: Table[];
};

export type Preview = {
  digest: string;
  problems: Remark[];
  uncontoured: boolean;
  scene: Scene | null;
  spelt_out: Record<string, unknown> | null;
  cautions: Remark[];
  undecided: Remark[];
  reasons: Remark[];
  changes: string[];
  numbers: LiveNumber[];
  further_numbers: LiveNumber[];
  overlays: Overlay[];
  ends: Ends | null;
  bullseyes: Bullseye[];
  incomplete: boolean;
  report: Report | null;
  earlier_study: string | null;
  trend: Trend | null;
  offered: OfferedSection[];
  start: string;
  contradictions: string[];
  conclusion: string | null;
};

export type Quoted = {
  key: string;
  name: string;
  text: string;
};

export type Remark = {
  text: string;
  phase?: number | null;
  slice?: number | null;
  field?: string | null;
  part?: string | null;
  digest?: string | null;
  label?: string | null;
  mend?: Mend | null;
  accept?: Record<string, unknown> | null;
  reject?: Record<string, unknown> | null;
};

export type Report = {
  status: Status;
  reasons: string[];
  limitations?: string[];
  partial?: boolean;
  notice?: string;
  notes?: string[];
  measurements?: Record<string, number>;
  margins?: Record<string, [number, number]>;
  narrative?: string;
  sections?: Section[];
  left_out?: string[] | null;
  distances?: Distance[];
  series?: SeriesUse[];
  software?: Software;
  signature?: Signature | null;
  cleared_reasons?: string[];
  corrections?: string[] | null;
};

export type Row = {
  name: string;
  cells: string[];
  label: string;
  counts: boolean;
};

export type Save = {
  revision: number;
  page: string;
};

export type SavedDraft = {
  revision: number;
  page: string;
  content: Record<string, unknown>;
};

export type Scene = {
  key: string;
  canvases: Canvas[];
  fields: Field[];
  caliper: Caliper | null;
  conclusion: string;
  left_out: string[];
  comments: Record<string, string>;
};

export type Section = {
  key: string;
  part: string;
  title: string;
  numbers?: Quoted[];
  findings?: Finding[];
  comment?: string;
};

export type Sector = {
  name: string;
  ring: number;
  from_degrees: number;
  to_degrees: number;
  text: string;
  shade: number | null;
};

export type Sent = {
  job: number;
  failed: boolean;
  done: boolean;
  reason: string;
};

export type SeriesUse = {
  uid: string;
  number: number | null;
  description: string;
  images: number;
  used: boolean;
  reason?: string | null;
  part?: string | null;
};

export type Shape = "ring" | "line" | "point";

export type Signature = {
  reader: string;
  at: string;
  conclusion: string;
  account?: string;
  title?: string;
};

export type Size = {
  key: string;
  label: string;
  phase: number;
  slice: number;
  name: string;
  text: string;
  aside: string;
  counts: boolean;
};

export type Software = {
  name?: string;
  version?: string;
  bundle?: string | null;
  backend?: string | null;
};

export type State = {
  replaced_by: Successor | null;
  marked_wrong_by: string | null;
  busy: string | null;
  other_drafts: string[];
  last_save: Save | null;
  sent: Sent | null;
};

export type Status = "ok" | "review" | "rejected" | "wrong";

export type Step = {
  phase: number;
  slice: number;
  group: string;
  take_in: boolean;
};

export type Successor = {
  version: number;
  job: number;
  signed_by: string | null;
};

export type Switch = {
  end: string;
  phase: number;
  slice: number;
  group: string;
  text: string;
  title: string;
  stands_out: boolean;
};

export type Table = {
  title: string;
  columns: string[];
  rows: Row[];
};

export type Tag = {
  label: string;
  text: string;
  counts: boolean;
};

export type Trace = {
  name: string;
  colour: string;
  values: number[];
  at: number[];
  style: "line" | "dashed" | "dots" | "circles";
};

export type Track = {
  slice: number;
  counts: boolean;
  text: string;
  lines: [number, number][][][];
};

export type Tracking = {
  part: string;
  digest: string;
  tracks: Track[];
  graphs: Graph[];
  sectors: Sector[];
  sectors_title: string;
  note: string;
};

export type Trend = {
  dates: string[];
  needs_review: boolean[];
  jobs: number[];
  rows: TrendRow[];
};

export type TrendRow = {
  key: string;
  name: string;
  unit: string;
  values: (number | null)[];
  signed: boolean[];
};
