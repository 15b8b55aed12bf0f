"""The words from which the generator invents companies, people and tickets."""

# A company is head + tail, a trade and a suffix: "Brenwick Freight Group".
HEADS = """Ald Amber Arn Bel Birk Bren Cal Carn Cor Dal Dray Dun Eld Elm Fal Fen Gar Glen Hal Hart
Ilver Jas Kel Kes Lang Lor Mar Mel Nor Oak Orm Pell Pen Quar Rav Ros Sal Sel Tal Thorn Tre Ul Val
Ver Wen Whit Wyn Yar Zan Zel""".split()  # noqa: SIM905
TAILS = """bourne brook bury cliff combe crest croft dale field ford gate haven holm hurst mere
mont moor point ridge shaw stead stone vale wick worth""".split()  # noqa: SIM905
TRADES = """Aero Alloy Audio Cargo Ceramics Chemical Circuit Cloud Coatings Credit Dairy Devices
Digital Energy Fibre Foods Forge Freight Glass Grid Health Imaging Labs Learning Marine Media
Metals Mobility Motors Optics Paper Pharma Print Rail Retail Robotics Solar Textiles Timber
Water""".split()  # noqa: SIM905
SUFFIXES = ["Co", "Corp", "Group", "Holdings", "Inc", "Ltd", "Partners", "Systems"]

FIRST_NAMES = """Ada Anil Bea Bruno Carmen Dario Elif Emeka Farah Goran Hana Idris Jonas Keiko Lena
Malik Mina Nils Olga Paulo Rosa Sunil Tessa Viktor Wei Zoe""".split()  # noqa: SIM905
LAST_NAMES = """Abara Berg Castro Dufour Eze Fischer Gupta Horvat Ito Jansen Kaya Lindqvist Moreau
Nair Ortega Park Quinn Romano Sato Torres Usman Varga Weber Young""".split()  # noqa: SIM905
TITLES = ["Administrator", "CTO", "Head of Data", "IT Manager", "Platform Lead"]

INDUSTRIES = ["Education", "Energy", "Finance", "Healthcare", "Logistics", "Media", "Retail"]
PRODUCTS = ["Connect", "Flow", "Insight", "Pipeline", "Vault"]
SOURCES = ["Event", "Inbound", "Outbound", "Partner"]
COUNTRIES = {
    "AU": "APAC",
    "BR": "LATAM",
    "CA": "NA-West",
    "DE": "EMEA",
    "FR": "EMEA",
    "JP": "APAC",
    "UK": "EMEA",
    "US": "NA-East",
}
EVENT_TYPES = ["api_call", "dashboard_view", "export", "job_run", "login"]
GROUPS = ["DBA", "L1-Support", "L2-Support", "Network-Ops", "SecOps"]
PROBLEMS = {
    "Invited users never get their link": "Access",
    "Role change does not take effect": "Access",
    "Sign-in loops back to the start page": "Access",
    "Nightly backup ends with a lock error": "Database",
    "Replica is hours behind the primary": "Database",
    "Rows missing after a schema change": "Database",
    "Agent host runs out of disk space": "Hardware",
    "Appliance restarts under load": "Hardware",
    "Connections drop from the branch office": "Network",
    "Private link does not resolve": "Network",
    "Large exports time out": "Performance",
    "Reports take minutes to open": "Performance",
    "Scheduled jobs start late": "Performance",
    "Audit log has gaps": "Security",
    "Certificate is about to expire": "Security",
    "Connector fails since the upgrade": "Software",
    "Saved filters are lost on reload": "Software",
    "Totals differ between two views": "Software",
}
