opscope_part(profile SOURCES figures.cc ledger.cc tree.cc DEPENDS opscope_verdict)
opscope_part(profile_report SOURCES flat.cc profile_json.cc profile_text.cc
             DEPENDS opscope_profile opscope_query)
