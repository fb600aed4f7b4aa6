"""The works that reports cite."""

REFERENCES = {
    "Bulik-Sullivan et al. 2015": "Nature Genetics 47:291",
    "Crossett et al. 2013": "Annals of Applied Statistics 7:669",
    "Evans et al. 2018": "Nature Genetics 50:737",
    "Finucane et al. 2015": "Nature Genetics 47:1228",
    "Golan et al. 2014": "PNAS 111:E5272",
    "Haseman and Elston 1972": "Behavior Genetics 2:3",
    "Kumar et al. 2016": "PNAS 113:E61",
    "Lee et al. 2011": "American Journal of Human Genetics 88:294",
    "Lee et al. 2013": "American Journal of Human Genetics 93:1151",
    "Loh et al. 2015": "Nature Genetics 47:1385",
    "Patterson et al. 2006": "PLoS Genetics 2:e190",
    "Speed et al. 2012": "American Journal of Human Genetics 91:1011",
    "Speed et al. 2020": "Nature Genetics 52:458",
    "Yang et al. 2010": "Nature Genetics 42:565",
    "Yang et al. 2015": "Nature Genetics 47:1114",
    "Zaitlen et al. 2013": "PLoS Genetics 9:e1003520",
}


def cited_in(text: str) -> list[str]:
    return [f"{authors}, {place}." for authors, place in REFERENCES.items() if authors in text]
