// All content arrives as JSON strings, which typst shows and never evaluates.
#let doc = json(bytes(sys.inputs.document))
#let ink = rgb("#1f2933")
#let muted = rgb("#5c6773")
#let accent = rgb("#0072b2")
#let hairline = rgb("#d9dee3")

#set document(title: doc.title, date: none)
#set page(paper: "a4", margin: (x: 19mm, top: 18mm, bottom: 20mm), footer: context {
  set text(7pt, fill: muted)
  grid(columns: (1fr, auto), doc.title, counter(page).display("1 / 1", both: true))
})
#set text(font: "DejaVu Sans", size: 8.8pt, fill: ink)
#set par(leading: 0.7em, spacing: 1.15em)
#set list(spacing: 0.9em)
#show heading.where(level: 1): set text(13pt)
#show heading.where(level: 2): set text(10pt)
#show heading: set block(above: 1.6em, below: 0.8em)

// A long name has no spaces, so it needs other places at which a line may break.
// Past Cyrillic, a break could fall inside a syllable.
#let breakable(words) = words.replace(regex("[!-\u{52f}]{17,}"), long => long
  .text
  .replace(regex("[^_/.-]{16}|[_/.-]"), part => part.text + sym.zws))
#let note(words) = text(7.6pt, fill: muted, words)

#let paragraph(it) = if it.style == "verdict" {
  block(
    width: 100%, inset: 10pt, fill: accent.lighten(93%), stroke: (left: 2.5pt + accent),
    text(10.5pt, it.text),
  )
} else if it.style == "note" { par(note(it.text)) } else { block(sticky: true, par(it.text)) }

// Text stands off from a column of numbers, which end at its left edge.
#let gap(it, x) = if x > 0 and it.numeric.at(x - 1) and not it.numeric.at(x) { 9pt } else { 0pt }

// Columns are as wide as their cells, and headings wrap. When that is too wide, the widest give way.
#let widths(it, room) = {
  let wanted = it.columns.enumerate().map(((x, name)) => {
    let words = breakable(name).split(regex("[ \u{200b}]")).map(strong)
    let cells = words + it.rows.map(row => row.at(x)).dedup()
    calc.max(..cells.map(cell => measure(cell).width)) + 10pt + gap(it, x)
  })
  let widest = room
  while wanted.map(width => calc.min(width, widest)).sum() > room { widest *= 0.98 }
  wanted.map(width => calc.min(width, widest).pt() * 1fr)
}

#let data-table(it) = block(breakable: it.rows.len() > 10, above: 1.2em, below: 1.4em, {
  if it.caption != "" { block(sticky: true, below: 0.6em, note(it.caption)) }
  set text(if it.columns.len() > 7 { 6.9pt } else { 7.6pt })
  set par(leading: 0.5em)
  layout(room => table(
    columns: widths(it, room.width),
    align: (x, y) => (if it.numeric.at(x) { right } else { left }) + (if y == 0 { bottom } else { top }),
    inset: (x, y) => (left: 4.5pt + gap(it, x), right: 4.5pt, y: 4pt),
    stroke: (x, y) => (bottom: if y == 0 { 0.7pt + ink } else { 0.4pt + hairline }),
    table.header(..it.columns.map(name => strong(breakable(name)))),
    ..it.rows.flatten().map(breakable),
  ))
})

#let picture(it) = block(breakable: false, above: 1.3em, below: 1.4em, layout(room => {
  let drawn = image.with(bytes(it.svg), format: "svg", alt: it.alt)
  let tallest = 225mm
  let fits = measure(drawn(width: room.width)).height < tallest
  if fits { drawn(width: room.width) } else { drawn(height: tallest) }
  if it.caption != "" { block(above: 0.5em, note(it.caption)) }
}))

#block(below: 0.9em, text(19pt, weight: "bold", doc.title))
#if doc.subtitle != "" { par(text(fill: muted, doc.subtitle)) }

#for it in doc.blocks {
  if it.kind == "heading" { heading(level: it.level, breakable(it.text)) }
  if it.kind == "paragraph" { paragraph(it) }
  if it.kind == "bullets" { list(..it.items) }
  if it.kind == "table" { data-table(it) }
  if it.kind == "figure" { picture(it) }
}
