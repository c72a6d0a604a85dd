<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.10/" version="0.10">
<siteinfo><namespaces>
<namespace key="0" case="first-letter" />
<namespace key="4" case="first-letter">Wikipedia</namespace>
</namespaces></siteinfo>
<page>
<title>Tarn Mills</title><id>40</id><ns>0</ns>
<revision><id>900</id><timestamp>2020-01-02T03:04:05Z</timestamp><contributor><id>77</id></contributor>
<text xml:space="preserve">'''Tarn Mills''' is a firm in [[Oslo]].

== Early years ==
Ada sold rice there.
* green tea
* plums</text></revision>
</page>
</mediawiki>
