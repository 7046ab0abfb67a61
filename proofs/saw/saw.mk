# The proofs by SAW. SAW_FLAGS takes more options for `ctaudit check`.
.PHONY: saw saw-full saw-faults

saw saw-full: setup
	$(BIN)/python proofs/saw/specifications.py
	@mkdir -p $(BUILD)/report
	$(CHECK) --suite saw --tier $@ --html $(BUILD)/report/$@.html --json $(BUILD)/report/$@.json $(SAW_FLAGS)

saw-faults: setup
	$(BIN)/python proofs/saw/faults.py
