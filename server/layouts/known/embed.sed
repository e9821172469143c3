# Turns a description into C string literals, without its comments and examples.
/^[[:space:]]*\(#\|example\|expect\|$\)/d
s/[\\"?]/\\&/g
s/^/    "/
s/$/\\n"/
