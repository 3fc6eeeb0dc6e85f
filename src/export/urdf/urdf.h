// The parts of the URDF exporter. docs/urdf.md describes what they write.
#ifndef HW_EXPORT_URDF_URDF_H
#define HW_EXPORT_URDF_URDF_H

#include "base/xml.h"
#include "export/model_files.h"

// elements.c. Each replaces what the element had of the same kind.
void hw_urdf_set_origin(hw_xml *owner, hw_pose pose);
void hw_urdf_set_inertial(hw_xml *link, const hw_inertial *inertial);

// Adds the <collision> elements of a geom to a link, each a copy of `pattern` unless that is NULL.
// The copies take names that are not yet in `names`.
void hw_urdf_add_collider(hw_model_files *files, hw_xml *link, const hw_geom *geom,
                          const hw_xml *pattern, hw_string_map *names);
// `materials` maps each look to its name, and `names` holds those that are taken.
void hw_urdf_add_visual(hw_model_files *files, hw_xml *link, const hw_geom *geom,
                        hw_string_map *materials, hw_string_map *names);
// Writes PyBullet's <contact>, if the link's colliders have friction.
void hw_urdf_set_friction(hw_xml *element, const hw_link *link);

// rewrite.c: the robot as it was read, with new colliders. NULL unless the scene is one robot from
// a URDF file, whose links and joints the options have left as they were.
hw_xml *hw_urdf_rewrite(hw_model_files *files, const hw_scene *scene);

#endif
