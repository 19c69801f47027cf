<!-- One resolver, so that Spark asks no second repository. A mirror replaces it: see spark.maven_mirror. -->
<ivysettings>
  <settings defaultResolver="central"/>
  <resolvers>
    <ibiblio name="central" m2compatible="true"/>
  </resolvers>
</ivysettings>
