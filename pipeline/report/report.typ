// Lays out the blocks of blocks.py. All text comes as strings, which Typst never reads as markup.
// Import no package here: Typst would fetch it from the network.

#let report = json(bytes(sys.inputs.report))
#let (pages, letterhead, verdict, passed, reasons, standing, standing_above_reasons, foot) = report
#let on-paper = letterhead != none
#let (sheet-width, sheet-height) = if on-paper {
  (a4: (210mm, 297mm), us-letter: (8.5in, 11in)).at(letterhead.paper)
} else { (1500pt, 1500pt) }
// Printers do not reach the edge.
#let edge = if on-paper { 6mm } else { 0mm }
#let px = (sheet-width - 2 * edge) / 1500
#let (full-width, foot-height, gap) = (1400 * px, 72 * px, 18 * px)

// On a screen, screens.py paints the black behind the page.
// From Okabe and Ito's colours, which colour-blind readers tell apart. None carries meaning alone.
#let theme = if on-paper {
  (paper: "#ffffff", ink: "#111111", faint: "#505860", rule: "#d0d4d8", alert: "#a34700", calm: "#0060a0")
} else {
  (paper: "#000000", ink: "#e8e8e8", faint: "#a8b0b8", rule: "#343a40", alert: "#f0b429", calm: "#56b4e9")
}
#let colour(ink) = rgb(theme.at(ink, default: ink))
#let rule = 1.5 * px + colour("rule")
#let sides = (start: start, center: center, end: end)
#let faint(size, body) = text(size * px, colour("faint"), body)
#let strong-line(size, body) = text(size * px, weight: "bold", body)

// ---- Text

#let long-word = regex("[^ \p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]{30,}")
#let right-to-left = regex("^\P{L}*[\p{Arabic}\p{Hebrew}]")

// A word that may be longer than a line can break anywhere.
#let breakable(words) = {
  if words.len() < 30 { return words }
  let done = 0
  for word in words.matches(long-word) {
    [#words.slice(done, word.start)]
    word.text.clusters().chunks(4).map(letters => [#letters.join()]).join(box())
    done = word.end
  }
  [#words.slice(done)]
}

// Sizes are in ems, so that prose can grow and shrink as a whole.
#let written(it, ..more) = text(
  it.size / 20 * 1em, colour(it.ink), weight: if it.bold { "bold" } else { "regular" }, ..more, breakable(it.words),
)

#let paragraph(it) = {
  set text(dir: rtl) if it.align == "start" and right-to-left in it.words
  set align(sides.at(it.align))
  block(width: 100%, spacing: it.size / 20 * 0.6em, inset: (left: it.indent * px), written(it))
}

#let tracks(widths) = widths.map(width => if width == none { 1fr } else { width * px })

#let tabulated(it) = {
  // One top edge for every size puts a row's cells on one baseline.
  set text(top-edge: 17 * px, bottom-edge: -4 * px)
  let cells(row) = for cell in row + (none,) * (it.widths.len() - row.len()) {
    (if cell == none { [] } else { grid.cell(align: sides.at(cell.align), written(cell)) },)
  }
  let underline = grid.cell(colspan: it.widths.len(), inset: (top: -3 * px), line(length: 100%, stroke: rule))
  block(above: if it.head == () { 10 * px } else { gap }, below: 10 * px, grid(
    columns: tracks(it.widths),
    column-gutter: 6 * px,
    row-gutter: 11 * px,
    ..if it.head != () { (grid.header(..cells(it.head), underline),) },
    ..it.rows.map(cells).join(),
  ))
}

// ---- Pictures and plots

#let dashes = (solid: (), dashed: (2.7, 2.6), dotted: (0.2, 2.45))
#let pen(ink, width, style) = stroke(
  paint: colour(ink), thickness: width * px, cap: "round", join: "round",
  dash: if style != "solid" { dashes.at(style).map(share => share * width * px) },
)
#let hatching(ink) = tiling(size: (10 * px,) * 2, line(start: (0%, 100%), end: (100%, 0%), stroke: px + colour(ink)))

// Its middle is level with the point, and its start, centre or end is there.
#let put(x, y, side, body) = place(top + left, dx: x, dy: y, box(width: 0pt, height: 0pt, {
  place(side + horizon, dy: 0.06em, box(width: full-width, align(side, body)))
}))

// `shows` gives the values at the left and the top, and how far they run from there.
#let marked(width, height, shows, marks, under: none) = box(width: width, height: height, {
  let (x0, y0, x-step, y-step) = (shows.at(0), shows.at(1), width / shows.at(2), height / shows.at(3))
  let placed(points) = for (x, y) in points { (if x != none and y != none { ((x - x0) * x-step, (y - y0) * y-step) },) }
  box(width: width, height: height, clip: true, {
    place(under)
    for mark in marks {
      if mark.kind == "Line" {
        // Lines have most of the points, so each is handled only once.
        let (draw, strokes) = (curve.move, ())
        for (x, y) in mark.points {
          if x == none or y == none { draw = curve.move } else {
            strokes.push(draw(((x - x0) * x-step, (y - y0) * y-step)))
            draw = curve.line
          }
        }
        place(curve(stroke: pen(mark.ink, mark.width, mark.style), ..strokes))
      } else if mark.kind == "Dots" {
        place(curve(stroke: pen(mark.ink, mark.width, "solid"), ..for point in placed(mark.points) {
          if point != none { (curve.move(point), curve.line((0.1 * px, 0pt), relative: true)) }
        }))
      } else if mark.kind == "Polygon" {
        let look = if mark.hatched { (fill: hatching(mark.ink)) } else { (fill: colour(mark.ink), stroke: px + black) }
        place(polygon(..look, ..placed(mark.points)))
      }
    }
  })
  // Last, so that no line crosses one.
  for (place, text, halo) in marks.filter(mark => mark.kind == "Label") {
    let put = put.with(..placed((place,)).first(), sides.at(text.align))
    if halo { put(written(text, stroke: pen("#000000", text.size / 5, "solid"))) }
    put(written(text))
  }
})

#let pictured(it, side) = block(width: side, breakable: false, spacing: 6 * px, {
  let (_, _, columns, rows) = it.shows
  let (width, height) = (columns, rows).map(length => side * length / calc.max(columns, rows))
  let pixels = image(bytes(sys.inputs.at(it.pixels)), format: "svg", width: width, height: height, fit: "stretch")
  block(spacing: 0pt, width: side, align(center, marked(width, height, it.shows, it.marks, under: pixels)))
  if it.tag != none { place(top + left, box(fill: black, inset: 5 * px, written(it.tag))) }
  if it.caption != "" { block(above: 5 * px, text(calc.min(18 * px, side / 18), it.caption)) }
})

#let tiled(it, room) = {
  let (gutter, caption) = (6 * px, 25 * px)
  let widest(columns) = (full-width + gutter) / columns - gutter
  let tallest(columns) = room / calc.ceil(it.pictures.len() / columns) - gutter - caption
  let (side, columns) = range(3, 8).map(each => (calc.min(widest(each), tallest(each)), each)).sorted().last()
  // Smaller ones could not be read, so these run on to another sheet.
  if side < widest(7) { (side, columns) = (widest(7), 7) }
  block(width: 100%, spacing: gap, align(center, grid(
    columns: columns, gutter: gutter, align: left, ..it.pictures.map(picture => pictured(picture, side)),
  )))
}

#let ticks(scale) = {
  let least = (scale.high - scale.low) / scale.steps
  let power = calc.pow(10.0, calc.floor(calc.log(least)))
  let step = (1, 2, 2.5, 5, 10, 20).map(each => each * power).find(each => each >= least)
  for count in range(calc.ceil(scale.low / step), calc.floor(scale.high / step) + 1) {
    ((str(calc.round(count * step, digits: 9)), (count * step - scale.low) / (scale.high - scale.low)),)
  }
}

#let plotted(it) = block(breakable: false, spacing: 8 * px, layout(size => {
  let (across, up, height) = (it.across, it.up, it.height * px)
  let margin = if up.title == "" { 48 * px } else { 62 * px }
  let (width, tick) = (size.width - margin, px + colour("faint"))
  pad(left: margin, bottom: if across.title == "" { 24 * px } else { 44 * px }, box(stroke: px + colour("rule"), {
    marked(width, height, (across.low, up.high, across.high - across.low, up.low - up.high), it.marks)
    for (number, share) in ticks(across) {
      place(top + left, dx: share * width, dy: height, line(angle: 90deg, length: 4 * px, stroke: tick))
      put(share * width, height + 15 * px, center, faint(16, number))
    }
    for (number, share) in ticks(up) {
      place(top + left, dx: -4 * px, dy: (1 - share) * height, line(length: 4 * px, stroke: tick))
      put(-7 * px, (1 - share) * height, right, faint(16, number))
    }
    put(width / 2, height + 36 * px, center, faint(15, across.title))
    put(8 * px - margin, height / 2, center, rotate(-90deg, faint(15, up.title)))
  }))
}))

#let legend(it) = {
  set text(it.size * px)
  let sample(key) = box(width: 2.4em, height: 0.7em, if key.style == "hatched" {
    rect(width: 100%, height: 100%, fill: hatching(key.ink))
  } else {
    let ends = if key.style == "solid" { key.width * px + colour(key.ink) } else { pen(key.ink, key.width, key.style) }
    place(horizon, line(length: key.share * 100%, stroke: ends))
  })
  block(width: 100%, spacing: 0.7em, if it.stacked {
    grid(columns: 2, gutter: 0.6em, ..it.keys.map(key => (pad(top: 0.1em, sample(key)), key.words)).join())
  } else {
    align(center, it.keys.map(key => box(sample(key) + h(0.4em) + key.words)).join(h(1.2em, weak: true)))
  })
}

// Cividis reads the same with any kind of colour vision.
#let shades = gradient.linear(..color.map.cividis.chunks(15).map(array.first), space: rgb)

#let bullseye(it) = block(width: 100%, breakable: false, spacing: gap, inset: (y: 12 * px), align(center, {
  let (radius, (low, high)) = (it.radius * px, it.ends)
  let (ring-width, middle) = (0.27 * radius, radius + 38 * px)
  let at(reach, angle) = (middle + reach * calc.cos(angle), middle - reach * calc.sin(angle))
  let share(value) = calc.clamp((value - low) / (high - low), 0, 1)
  block(strong-line(25, it.title))
  block(width: 2 * middle, height: 2 * middle, spacing: 14 * px, {
    for (index, segment) in it.segments.enumerate() {
      let span = if index < 12 { 60deg } else { 90deg }
      let (outer, angle) = (radius - calc.quo(index, 6) * ring-width, 90deg + calc.rem(index, 6) * span)
      let arc(reach) = range(-8, 9).map(step => at(reach, angle + span * step / 16))
      let (fill, ink, number) = if segment == none { (luma(96), white, "–") } else if type(segment.first()) == str {
        (colour(segment.first()), black, segment.last())
      } else {
        let shade = share(segment.first())
        (shades.sample(shade * 100%), if shade > 0.55 { black } else { white }, segment.last())
      }
      let is-apex = index == 16
      let corners = if is-apex { range(48).map(step => at(radius - 3 * ring-width, step * 7.5deg)) } else {
        arc(outer) + arc(outer - ring-width).rev()
      }
      place(top + left, polygon(fill: fill, stroke: 3 * px + colour("paper"), ..corners))
      let (x, y) = at(if is-apex { 0pt } else { outer - ring-width / 2 }, angle)
      put(x, y - 5 * px, center, text(24 * px, ink, number))
      if it.oriented { put(x, y + 18 * px, center, text(13 * px, ink, str(index + 1))) }
    }
    let (upper, lower) = if it.oriented { ("Anterior", "Inferior") } else { ("Anterior or inferior",) * 2 }
    for (name, angle, turn) in ((upper, 90, 0), ("Septal", 180, -90), (lower, 270, 0), ("Lateral", 0, 90)) {
      put(..at(radius + 22 * px, angle * 1deg), center, rotate(turn * 1deg, faint(20, name)))
    }
  })
  if it.ticks != () {
    block(width: 460 * px, height: 46 * px, {
      rect(width: 100%, height: 22 * px, fill: shades)
      for value in it.ticks { put(share(value) * 460 * px, 38 * px, center, faint(16, str(value))) }
    })
  }
}))

// ---- Pages

#let headline(group) = block(width: 100%, stroke: (bottom: rule), inset: (bottom: 7 * px), {
  strong-line(21, breakable(group.heading)) + h(1fr) + text(17 * px, group.aside)
})

// Gives `fill` the height that is left on this sheet, less that of what follows.
#let with-room(following, fill) = context {
  let y = here().position().y
  // Typst lays the pages out twice, and knows no places the first time.
  if y > 0pt { fill(sheet-height - edge - foot-height - y - gap - measure(following, width: full-width).height) }
}

#let laid-out(blocks) = for (index, it) in blocks.enumerate() {
  let following() = laid-out(blocks.slice(index + 1))
  if it.kind == "Text" { paragraph(it) }
  else if it.kind == "Table" { tabulated(it) }
  else if it.kind == "Picture" { block(spacing: 6 * px, layout(size => pictured(it, size.width))) }
  else if it.kind == "Tiles" { with-room(following(), tiled.with(it)) }
  else if it.kind == "Plot" { plotted(it) }
  else if it.kind == "Legend" { legend(it) }
  else if it.kind == "Bullseye" { bullseye(it) }
  else if it.kind == "Columns" {
    let columns = grid(columns: tracks(it.widths), column-gutter: it.gap * px, ..it.columns.map(laid-out))
    block(above: 11 * px, below: gap, columns)
  } else if it.kind == "Group" {
    block(above: gap, below: 10 * px, sticky: true, headline(it))
    block(above: 0pt, below: gap, laid-out(it.blocks))
  } else if it.kind == "Prose" {
    let groups = for group in it.groups {
      block(spacing: gap, grid(columns: 1fr, row-gutter: 10 * px, grid.header(headline(group)), laid-out(group.blocks)))
    }
    with-room(following(), room => {
      let fits(size) = measure(text(size * px, groups), width: full-width).height <= room
      let size = (22, 20, 19, 18).find(fits)
      text(if size == none { 20 } else { size } * px, groups)
    })
  } else { panic("no such block: " + it.kind) }
}

#let masthead(site, logo) = block(width: 100%, inset: (top: 24 * px), below: 0pt, grid(
  columns: (1fr, auto), column-gutter: 30 * px, align: horizon,
  laid-out(site),
  if logo != none {
    let (_, _, columns, rows) = logo.shows
    pictured(logo, calc.min(420 * px, 120 * px * calc.max(columns / rows, 1)))
  },
))

// A viewer prints its own text in the top corners, so the head uses only the middle, and is as tall as that text.
#let head(title, lines, subject, number: none, opens: false) = {
  if on-paper {
    if opens and (letterhead.site != () or letterhead.logo != none) { masthead(letterhead.site, letterhead.logo) }
    let (name, ..facts) = letterhead.banner
    block(width: 100%, inset: (top: 30 * px, bottom: 12 * px), stroke: (bottom: rule), below: 0pt, {
      grid(columns: (1fr, 190 * px), align: (left, right), written(name), faint(20, number))
      for each in facts { block(above: 10 * px, written(each)) }
    })
  }
  let ink = colour(if passed { "calm" } else { "alert" })
  let middle = pad(x: 250 * px, top: 24 * px, bottom: 14 * px, align(center, {
    let look = if passed { (stroke: 2 * px + ink) } else { (fill: ink) }
    set text(if passed { ink } else { colour("paper") })
    block(width: 600 * px, height: 58 * px, below: 18 * px, ..look, align(horizon, strong-line(32, verdict)))
    set text(colour("ink"))
    block(width: 100%, below: 10 * px, pad(x: -100 * px, strong-line(27, title)))
    laid-out(lines)
  }))
  grid(columns: (0pt, 1fr), block(height: if on-paper { 0pt } else { 205 * px }), middle)
  if subject != "" { block(above: 0pt, inset: (bottom: 10 * px), strong-line(22, breakable(subject))) }
}

#let listed(reasons) = {
  let size = if reasons.join(default: "").len() > 600 or reasons.len() > 5 { 17 } else { 21 }
  set text(size * px, colour("alert"))
  block(below: gap, list(spacing: 0.55em, tight: false, body-indent: 0.4em, ..reasons.map(breakable)))
}

#set document(title: letterhead.title) if on-paper
#set text(20 * px, colour("ink"), font: json(bytes(sys.inputs.families)), top-edge: 0.8em, bottom-edge: -0.2em)
#set par(leading: 0.35em)
// Headings only make the bookmarks.
#show heading: none
#set page(
  width: sheet-width, header-ascent: 0pt, footer-descent: 14 * px,
  footer: block(width: 100%, stroke: (top: rule), inset: (top: 14 * px), align(center, faint(16, foot))),
)

#for (index, it) in pages.enumerate() {
  context {
    let height-of(body) = measure(body, width: full-width).height
    let first = head.with(it.title, if it.every_reason { standing_above_reasons } else { standing }, it.subject, opens: index == 0)
    let further = head.with(it.title + ", continued", standing, it.subject)
    let (first-height, head-height) = (height-of(first()), height-of(further()))
    let header = context {
      let starts = query(heading).any(each => each.location().page() == here().page())
      let number = "Page " + str(here().page()) + " of " + str(counter(page).final().first())
      let (height, own) = if starts { (first-height, first) } else { (head-height, further) }
      // The first may be the taller, and the page's body then makes room for it.
      block(width: 100%, height: head-height, place(top, block(width: 100%, height: height + px, own(number: number))))
    }
    let margin = (x: edge + 50 * px, top: edge + head-height, bottom: edge + foot-height)
    page(height: if it.short and not on-paper { auto } else { sheet-height }, margin: margin, header: header, {
      place(heading(it.title))
      v(first-height - head-height)
      if it.every_reason and reasons != () { listed(reasons) }
      laid-out(it.blocks)
    })
  }
}
