// Writing a scene for a simulator.
#ifndef HULLWRIGHT_EXPORT_H
#define HULLWRIGHT_EXPORT_H

#include "base.h"

typedef struct hw_output_options {
    bool scene_xml;
} hw_output_options;

#endif
