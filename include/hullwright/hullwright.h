// Hullwright turns USD scenes and mesh files into simulation-ready assets. This includes all of it.
#ifndef HULLWRIGHT_H
#define HULLWRIGHT_H

#include "options.h"
#include "scene.h"

#endif
