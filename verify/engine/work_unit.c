#include "verify/engine/work_unit.h"

void
work_unit_reset(struct work_unit *unit)
{
	unit->text.len = unit->chunks.count = unit->entries.count = unit->errors.count = 0;
	arena_reset(&unit->arena);
}

void
work_unit_free(struct work_unit *unit)
{
	buffer_free(&unit->text);
	arena_free(&unit->arena);
	free(unit->chunks.items);
	free(unit->entries.items);
	free(unit->errors.items);
	*unit = (struct work_unit){};
}
