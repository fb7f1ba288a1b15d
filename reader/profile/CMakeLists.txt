opscope_part(profile SOURCES figures.cc ledger.cc tree.cc DEPENDS opscope_verdict)
