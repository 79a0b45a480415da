-- Gives a long table its rows after Quarto's own filters, which take a millisecond for each cell.
-- Until then it has one row, which names a file in a code span. Users' text is never code.

function Table(short)
  local row = short.bodies[1] and short.bodies[1].body[1]
  local cell = row and row.cells[1].contents[1]
  local first = cell and cell.content[1]
  if not first or first.t ~= "Code" then
    return nil
  end
  local file = assert(io.open(first.text))
  short.bodies = pandoc.read(file:read("a"), "markdown").blocks[1].bodies
  file:close()
  return short
end
