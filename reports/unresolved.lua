-- Stops the build at a variable that does not exist. Quarto would print its name and carry on.

function Str(word)
  if word.text:find("^%?var:") then
    io.stderr:write(quarto.doc.input_file .. " uses an unknown variable: " .. word.text .. "\n")
    os.exit(1)
  end
end
