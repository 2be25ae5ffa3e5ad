# Turns the output of `apt-cache dumpavail` into JSON Lines, one package a line.
# Tags and relations become arrays, the relations of bare package names.

function quoted(text) {
  gsub(/["\\]/, "\\\\&", text)
  gsub(/[[:cntrl:]]/, " ", text)
  return "\"" text "\""
}

function array(text,    items, count, i, seen, json) {
  count = split(text, items, /[ ,|]+/)
  for (i = 1; i <= count; i++) {
    if (items[i] != "" && !seen[items[i]]++) json = json (json == "" ? "" : ",") quoted(items[i])
  }
  return "[" json "]"
}

function value(name, text) {
  if (name == "Tag") return array(text)
  if (name !~ /^(Depends|Pre-Depends|Recommends|Suggests|Provides|Conflicts|Breaks|Replaces|Enhances)$/) {
    return quoted(text)
  }
  gsub(/\([^)]*\)|:[a-z0-9]+/, "", text)
  return array(text)
}

BEGIN { RS = ""; FS = "\n" }

{
  gsub(/\n[ \t]+/, " ")
  row = ""
  for (field = 1; field <= NF; field++) {
    colon = index($field, ":")
    name = substr($field, 1, colon - 1)
    if (name ~ /^(MD5sum|SHA[0-9]+|Description-md5|Filename)$/) continue
    row = row (row == "" ? "" : ",") quoted(name) ":" value(name, substr($field, colon + 2))
  }
  print "{" row "}"
}
