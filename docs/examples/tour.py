"""A tour of the Python package. Run make_tables.py first, in the same folder."""

import pandas as pd
import talus
from sklearn.model_selection import GridSearchCV, train_test_split

# Recommend songs. The ids are strings, and the frame's names say which column is which.
plays = pd.read_csv("plays.csv")
lists = talus.MatrixFactorization(rank=16).fit(plays)
songs, scores = lists.recommend("u1", top=3)
print("u1 may like", ", ".join(songs))

# Classify. The frame has words, dates and missing values, and needs no preparation.
customers = pd.read_csv("customers.csv")
X, y = customers.drop(columns="churn"), customers["churn"]
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
search = GridSearchCV(talus.LogisticRegression(), {"l2": [0.0001, 1]}, cv=3)
search.fit(X_train, y_train)
print(f"l2 = {search.best_params_['l2']} has a test accuracy of {search.score(X_test, y_test):.2f}")

# Predict two quantities with a network, straight from a file, and open the saved model again.
network = talus.MLPRegressor(label=["lift", "drag"])
network.fit("wings.csv").save("wings.safetensors")
lift, drag = talus.load("wings.safetensors").predict(pd.DataFrame({"angle": [5], "speed": [50]}))[0]
print(f"at 5 degrees and speed 50, the lift is {lift:.0f} and the drag is {drag:.0f}")
