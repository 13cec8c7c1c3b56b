<?xml version="1.0" encoding="UTF-8"?>
<alert id="ember-quay-56" status="Exercise">
  <sent>2025-06-12T09:00:56.000Z</sent>
  <severity>Minor</severity>
  <text>The fire is under control</text>
</alert>
