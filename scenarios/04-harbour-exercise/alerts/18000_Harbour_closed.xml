<?xml version="1.0" encoding="UTF-8"?>
<alert id="ember-quay-18" status="Exercise">
  <sent>2025-06-12T09:00:18.000Z</sent>
  <severity>Moderate</severity>
  <text>Harbour closed to traffic</text>
</alert>
