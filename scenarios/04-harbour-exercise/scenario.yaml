version: 1
title: A fire exercise in a harbour (synthetic)
