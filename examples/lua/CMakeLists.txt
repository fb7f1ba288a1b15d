opscope_host(cooling SOURCES cooling.cc DEPENDS opscope::lua PkgConfig::lua)
