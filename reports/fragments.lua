-- Replaces a `fragments` code block by the exported fragments that it names, one a line.
-- Quarto's own include is resolved before the pre-render script runs, so it fails in a fresh clone.

-- The export escapes every mark, and Pandoc's typography would only alter users' names.
local FORMAT = "markdown-smart"

function CodeBlock(block)
  if not block.classes:includes("fragments") then
    return nil
  end
  local blocks = pandoc.Blocks({})
  for name in block.text:gmatch("%S+") do
    local path = pandoc.path.join({ quarto.project.directory, "_generated", name .. ".md" })
    local file = io.open(path)
    if not file then
      io.stderr:write("There is no fragment " .. path .. "\n")
      os.exit(1) -- Quarto's `error` only logs.
    end
    blocks:extend(pandoc.read(file:read("a"), FORMAT).blocks)
    file:close()
  end
  return blocks
end
