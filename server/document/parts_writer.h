/* Writes the examples, facets and findings of a document, each as one map. */
#ifndef HAYRAKE_DOCUMENT_PARTS_WRITER_H
#define HAYRAKE_DOCUMENT_PARTS_WRITER_H

#include "server/document/emitter.h"
#include "server/result/result.h"

/* Opens the map of a row or of an example. */
void emit_named_map(struct emitter *emitter, struct origin origin);
void emit_example(struct emitter *emitter, const struct schema *schema, const struct example *example);
void emit_facet(struct emitter *emitter, const struct facet_list *list, size_t index);
void emit_finding(struct emitter *emitter, const struct finding *finding);

#endif
