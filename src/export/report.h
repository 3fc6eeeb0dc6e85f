// The two descriptions of a scene that hw_scene_report gives.
#ifndef HW_EXPORT_REPORT_H
#define HW_EXPORT_REPORT_H

#include "base/text.h"
#include "scene/scene.h"

void hw_append_json_report(hw_text *text, const hw_scene *scene);

// As the geom stands: of its collider once it has one.
size_t hw_geom_triangle_count(const hw_geom *geom);

// NaN until it is authored or computed.
double hw_reported_mass(const hw_entity *entity, const hw_link *link);

const char *hw_body_type_name(hw_body_type type);

#endif
