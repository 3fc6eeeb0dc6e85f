// Masses and inertias that a simulator accepts.
#ifndef HW_EXPORT_VALID_MASS_H
#define HW_EXPORT_VALID_MASS_H

#include "export/model_files.h"

// For each link, the highest one that it is rigid with, or HW_NONE if it is static.
size_t *hw_find_weld_roots(hw_arena *out, const hw_entity *entity);

// Changes the links of a copy of an entity, so that whatever moves has mass and each inertia is
// possible. A massless link that is welded to a mass stays massless.
void hw_make_masses_valid(hw_model_files *files, hw_entity *entity);

// The moments along `axes`, which are the link's own if those are principal.
hw_vec3 hw_principal_moments(const hw_inertial *inertial, hw_mat3 *axes);

#endif
