// What the node sends and takes. docs/api.md describes it. Phases and slices count from 1.

/** Millimetres from the top left corner of the image. */
export type Point = [x: number, y: number];
export type Ring = Point[];
/** From one side of an annulus, around the wall, to the other. */
export type Line = Point[];
export type Traced = "lv" | "la" | "ra" | "tricuspid_ed" | "tricuspid_es";
export type Border = "endo" | "epi" | "rv";
export type Outlines = Record<Border, Ring[]>;
export type Tool = "drag" | "nudge" | "draw" | "circle" | "click" | "pan" | "window";

export interface Place {
  phase: number;
  slice: number;
  /** The digest of the long-axis view that is showing in the stack's stead. The phase is then that view's. */
  view?: string | null;
}

export interface Tracing {
  what: Traced;
  phase: number;
  points: Line;
}

export interface Drawn extends Place {
  border: Border;
  outlines: Ring[] | "automatic";
}

export interface Choices {
  stack?: string | null;
  ed_phase?: number | null;
  es_phase?: number | null;
  sex?: string | null;
  height_cm?: number | null;
  weight_kg?: number | null;
}

export interface Changes extends Choices {
  from_automatic?: boolean;
  drawn?: Drawn[];
  traced?: (Tracing & { view: string })[];
}

/** A conclusion that the reader has typed in, and the starting text that it was written against. */
export interface Written {
  text: string;
  basis: string;
}

export interface DraftContent {
  changes?: Changes;
  written?: Written;
}

/** What the stack and a long-axis view have in common. */
export interface Cine {
  source: string;
  phases: number;
  rows: number;
  columns: number;
  pixel_mm: [betweenRows: number, betweenColumns: number];
  frame_interval_ms: number | null;
  measured_phases: [ed: number, es: number];
  heart_mm: { x: [number, number]; y: [number, number] };
  /** By slice. */
  windows: [black: number, white: number][];
}

export interface View extends Cine {
  digest: string;
  name: string;
  /** What can be drawn on it. */
  takes: Traced[];
  /** Where the atria should be largest. */
  atrial_phase: number;
  axis: [base: Point, apex: Point];
  /** By slice of the stack, where it crosses the view. */
  crossings: Line[];
  /** By phase, the network's LV. It is empty where there is none. */
  automatic: Line[];
  /** What earlier readers drew. */
  start: Tracing[];
}

export interface Sheet extends Cine {
  key: string;
  slices: number;
  base_first: boolean;
  views: View[];
  /** By ED and ES, then slice. `automatic` is null where it is the same as `start`. */
  images: { start: Outlines; automatic: Outlines | null; guess: Outlines | null }[][];
  recorded: Choices;
  /** The starting text of the stored result's conclusion. */
  conclusion: string;
}

export interface Remark {
  text: string;
  phase: number | null;
  slice: number | null;
  field: "phases" | "body" | null;
  view?: string | null;
}

export interface LiveNumber {
  key: string;
  name: string;
  text?: string;
  moved?: boolean;
  automatic?: string;
  margin?: string;
  indexed?: string;
  verdict?: "low" | "normal" | "high";
  /** What a reader must draw to get it. */
  traced?: Traced;
}

export type Areas = Record<"lv" | "myocardium" | "rv", number[][]>;

export interface Preview {
  digest: string;
  problems: Remark[];
  sheet?: Sheet;
  /** The chosen stack or phases could not be contoured, so there is nothing but the problem. */
  uncontoured?: boolean;
  numbers?: LiveNumber[];
  /** Strain, and what comes from the long-axis views. */
  further_numbers?: LiveNumber[];
  atria?: { view: string; what: Traced; phase: number; text: string; counts: boolean }[];
  /** By a view's name, why its LV gives no numbers. */
  view_faults?: Record<string, string | null>;
  areas_mm2?: Areas;
  automatic_areas_mm2?: Areas;
  cautions?: Remark[];
  changes?: string[];
  reasons?: Remark[];
  incomplete?: boolean;
  curves_ml?: Record<string, number[]>;
  conclusion?: string;
}

export interface State {
  replaced_by: { version: number; job: number; signed_by: string | null } | null;
  marked_wrong_by: string | null;
  busy: string | null;
  other_drafts: string[];
  last_save: { revision: number; page: string } | null;
  sent: { job: number; failed: boolean; done: boolean; reason: string } | null;
}

export interface SavedDraft {
  content: DraftContent;
  revision: number;
  page: string;
}

export interface Opening {
  version: number;
  signature: { reader: string; at: string; conclusion: string } | null;
  standing: Choices & { contours?: string; left_out_slices?: number[] };
  stacks: Record<string, string>;
  images_kept: boolean;
  state: State;
  draft: SavedDraft | null;
  earlier_draft: { version: number; content: DraftContent | null; same_images: boolean } | null;
}
