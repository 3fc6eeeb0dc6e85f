// Arrays of vertex data as binary formats store them: any type of number, at any stride.
#ifndef HW_IMPORT_ELEMENTS_H
#define HW_IMPORT_ELEMENTS_H

#include "import/corners.h"

// The values are glTF's and OpenGL's.
typedef enum hw_number_type {
    HW_INT8 = 5120,
    HW_UINT8 = 5121,
    HW_INT16 = 5122,
    HW_UINT16 = 5123,
    HW_UINT32 = 5125,
    HW_FLOAT32 = 5126,
} hw_number_type;

typedef struct hw_elements {
    const char *data; // At any alignment. NULL where the file has no such array.
    size_t count, stride;
    size_t width; // Numbers in an element.
    hw_number_type type;
    double unit; // The integer that stands for 1, or 0 if integers stand for themselves.
} hw_elements;

static inline hw_elements hw_float_elements(const void *data, size_t count, size_t width) {
    return (hw_elements){data, count, width * sizeof(float), width, HW_FLOAT32};
}

static inline hw_selection hw_select_all(hw_elements elements) {
    return (hw_selection){NULL, elements.count};
}

// Zero for a type that is not listed above.
size_t hw_number_size(hw_number_type type);

double hw_element_number(const hw_elements *elements, size_t index, size_t component);

// `width` floats for each selected element. Those that it lacks are 1, as an alpha would be, and
// those that are not finite are 0.
float *hw_gather_floats(hw_arena *out, hw_elements elements, hw_selection selection, size_t width);

// Fails at a position that is not finite.
hw_vec3 *hw_gather_positions(hw_arena *out, hw_elements elements, hw_selection selection);

// Of elements that are unsigned integers.
uint32_t *hw_gather_indices(hw_arena *out, hw_elements elements);

#endif
