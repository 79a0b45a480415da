#set table(stroke: none)
#set table.hline(stroke: 0.4pt)
#show table: set text(number-width: "tabular")
#show table: set par(leading: 0.45em)
#show table: it => {
  // A name too long for its column may break anywhere, and does not overprint the next.
  show regex("[\\w.]{26,}"): word => word.text.clusters().map(box).join()
  block(stroke: (y: 0.7pt), it)
}
#show table.cell.where(y: 0): set text(weight: "bold")
#set table.cell(breakable: false)
#show figure.caption: it => block(sticky: true, width: 100%, align(left, text(size: 9.3pt, it)))
#show figure: set block(above: 1.5em, below: 1.5em)
#show heading: set block(above: 1.6em, below: 0.9em)
#show quote.where(block: true): it => block(
  sticky: true, width: 100%, inset: 7pt, fill: luma(243), stroke: (left: 2pt + rgb("#d55e00")), it.body,
)
