#pragma once

#include "function/library.h"

namespace sheaf {

// More parts of the library, each defined in the file of its name.

void add_aggregates(Library& library);
void add_byte_functions(Library& library);
void add_conversions(Library& library);
void add_list_aggregates(Library& library);
void add_list_order(Library& library);
void add_number_functions(Library& library);
void add_path_functions(Library& library);
void add_pattern_functions(Library& library);
void add_record_functions(Library& library);
void add_temporal_arithmetic(Library& library);
void add_temporal_constructors(Library& library);
void add_temporal_fields(Library& library);
void add_temporal_formats(Library& library);
void add_text_functions(Library& library);

}  // namespace sheaf
